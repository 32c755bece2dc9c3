"""A workflow's life: drafts, publishing, the demo."""
