//! The promises, the cases that test them, and the probe that performs a case.
