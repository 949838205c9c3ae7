"""The benchmark. docs/performance.md gives its method."""

import os

# gRPC's fork handlers abort children of a process that has used it.
os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "0"
