with history as (

    select
        customer_id,
        min(ordered_on) as first_order_on,
        count(*) as order_count,
        sum(amount) as lifetime_value
    from {{ ref('orders') }}
    where status <> 'returned'
    group by customer_id

)

select
    customers.customer_id,
    customers.customer_name,
    customers.email,
    customers.country,
    history.first_order_on,
    coalesce(history.order_count, 0) as order_count,
    coalesce(history.lifetime_value, 0) as lifetime_value
from {{ ref('stg_customers') }} as customers
left join history on history.customer_id = customers.customer_id
