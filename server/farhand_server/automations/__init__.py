"""Work that starts by itself: a trigger, and a frozen approach."""
