-- Revenue by day and revenue by customer are the same money.
select by_day.total as by_day, by_customer.total as by_customer
from (select sum(revenue) as total from {{ ref('daily_revenue') }}) as by_day,
    (select sum(lifetime_value) as total from {{ ref('customers') }}) as by_customer
where by_day.total <> by_customer.total
