"""This package has a converter for each type of Dify's nodes. `registry` lists them."""
