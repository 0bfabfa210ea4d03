//! What researchers and admins do with a cluster.
