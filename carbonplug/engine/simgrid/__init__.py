"""The SimGrid engine: the loop, the policy and the ledger stay here, and a child process runs SimGrid."""
