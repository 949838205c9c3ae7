"""The SQLite store: schema, migrations, the writer and the journals."""
