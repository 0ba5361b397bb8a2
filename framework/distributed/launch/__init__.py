"""`python -m paddle.distributed.launch`: runs a script as the ranks of a job."""
