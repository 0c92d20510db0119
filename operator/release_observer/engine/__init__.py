"""What any observer needs: the cache, attempt tracking, live confirmation and the queue."""
