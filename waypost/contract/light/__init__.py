"""The parts of the contract that a short command needs before it loads Pydantic, which takes longer than all else."""
