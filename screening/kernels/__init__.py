"""What all compiled code shares: the compiler's options, vector lanes, a hash and an assignment solver."""
