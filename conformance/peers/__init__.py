"""CuTe DSL, QuACK and Triton as front ends of the same suite. Only worker processes import them."""
