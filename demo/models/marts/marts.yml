version: 2

models:
  - name: orders
    description: One row per order, with what was paid by each method.
    columns:
      - name: order_id
        description: The order's key.
        data_tests: [unique, not_null]
      - name: customer_id
        description: Who ordered.
        data_tests:
          - relationships:
              arguments:
                to: ref('customers')
                field: customer_id
      - name: amount
        description: All payments for the order, in euros.
        data_tests: [not_null]

  - name: customers
    description: One row per customer, with what they have bought and kept.
    columns:
      - name: customer_id
        description: The customer's key.
        data_tests: [unique, not_null]
      - name: email
        description: Where receipts go.
      - name: lifetime_value
        description: Paid for orders that were not returned, in euros.

  - name: daily_revenue
    description: One row per day with an order that was not returned.
    columns:
      - name: ordered_on
        description: The day.
        data_tests: [unique]
      - name: revenue
        description: In euros.

exposures:
  - name: revenue_dashboard
    type: dashboard
    description: Daily revenue and the best customers.
    url: https://dashboards.example.com/revenue
    owner:
      email: finance@example.com
    depends_on:
      - ref('daily_revenue')
      - ref('customers')
