"""The SQL, files, processes and threads behind the records API. Importing this loads none."""
