-- Fills a table in memory, indexes it and groups it.
create table item(id integer primary key, name text, body blob);
with recursive n(i) as (select 1 union all select i + 1 from n where i < 60000)
insert into item select i, 'key' || (i * 7919 % 40009), zeroblob(100 + i % 700) from n;
create index by_name on item(name);
select count(*), sum(length(ids)) from (select group_concat(id) as ids from item group by name);
