"""The warm dbt worker. It runs in the Python of the user's own dbt: see ../README.md."""
