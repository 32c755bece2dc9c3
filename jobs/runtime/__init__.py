"""The processes: web, workers, scheduler, and their supervisor."""
