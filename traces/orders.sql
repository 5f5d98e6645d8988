-- Fills and indexes two tables, and then joins, groups and updates them.
create table customers(id integer primary key, name text, city text);
create table orders(id integer primary key, customer integer, item text, cents integer, note text);
with recursive n(i) as (select 1 union all select i + 1 from n where i < 2000)
insert into customers select i, 'customer ' || i, 'city ' || (i * 31 % 97) from n;
with recursive n(i) as (select 1 union all select i + 1 from n where i < 20000)
insert into orders
select i, 1 + i * 7919 % 2000, 'item ' || (i * 613 % 499), i * 37 % 10000,
       printf('%.*c', 1 + i * 13 % 120, 'x')
from n;
create index by_customer on orders(customer);
create index by_item on orders(item, cents);
select city, count(*), sum(cents), length(group_concat(distinct item))
from orders join customers on customers.id = customer group by city order by 3 desc limit 3;
select count(*) from (select json_group_array(json_object('item', item, 'cents', cents))
                      from orders group by customer);
update orders set note = upper(note) || item where id % 3 = 0;
delete from orders where cents < 2500;
select item, max(place) from (select item, rank() over (partition by item order by cents) place
                              from orders) group by item limit 3;
