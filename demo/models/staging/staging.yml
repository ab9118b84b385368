version: 2

models:
  - name: stg_customers
    description: One row per customer, with the email address in lower case.
    columns:
      - name: customer_id
        description: The customer's key.
        data_tests: [unique, not_null]

  - name: stg_orders
    description: One row per order.
    columns:
      - name: order_id
        description: The order's key.
        data_tests: [unique, not_null]
      - name: status
        description: Where the order stands.
        data_tests:
          - accepted_values:
              arguments:
                values: [placed, shipped, delivered, returned]

  - name: stg_payments
    description: One row per payment. An order may be paid in parts.
    columns:
      - name: payment_id
        description: The payment's key.
        data_tests: [unique, not_null]
      - name: amount
        description: In euros.
