"""The handlers of the JSON API, a module for each subject. ``table`` lists them."""
