"""Many runs from one file, in as little memory as a few of them take."""
