"""The commands of ``ud``, a module for each subject. ``ud_client.cli.table`` lists them."""
