"""Work that is handed off: the board, the queue, the runner of approaches, and delivery."""
