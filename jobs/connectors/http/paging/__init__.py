"""Reads a listing whole, page by page: `listing.read_pages`."""
