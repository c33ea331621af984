"""Following the specimen from frame to frame."""
