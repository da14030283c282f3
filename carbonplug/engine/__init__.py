"""The event loop, the executors that run jobs, and Batsim's protocol."""
