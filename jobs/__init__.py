"""What happens: everything that Runwell does, apart from how people ask for it."""
