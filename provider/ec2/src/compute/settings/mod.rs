//! The settings that an account has once in each region.

pub mod baseline;
pub mod encryption_by_default;
pub mod setting;
