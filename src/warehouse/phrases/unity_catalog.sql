-- What Unity Catalog adds to spark.sql.

-- column_tags:
SELECT column_name, tag_value FROM {0}.column_tags
WHERE schema_name = lower({1}) AND table_name = lower({2}) AND lower(tag_name) = 'dataq_classification'
