"""The gRPC services: each method translates and delegates."""
