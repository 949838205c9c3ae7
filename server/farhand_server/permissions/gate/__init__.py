"""The review gate as an agent meets it: in its commands, and in git's hooks."""
