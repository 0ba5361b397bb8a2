"""What libraries read at import about the quantisation of Programs, which Twinblade lacks."""
