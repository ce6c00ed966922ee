//! Several gateways on one database, and reads that go elsewhere than its primary.

mod pgbouncer;
mod reads;
mod sharing;
mod takeover;
