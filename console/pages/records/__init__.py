"""The pages for records and their types, tasks, notifications and templates."""
