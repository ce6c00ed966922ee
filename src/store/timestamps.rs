//! [`Time`] as PostgreSQL's `timestamptz`.

use sqlx::Postgres;
use sqlx::encode::IsNull;
use sqlx::error::BoxDynError;
use sqlx::postgres::types::Oid;
use sqlx::postgres::{PgArgumentBuffer, PgHasArrayType, PgTypeInfo, PgValueRef};

use crate::time::Time;

const UNIX_TO_POSTGRES_EPOCH: i64 = 946_684_800_000_000;

impl Time {
    /// PostgreSQL's `infinity`, where an open revision ends.
    pub(super) const OPEN: Self = Self(i64::MAX);
}

impl sqlx::Type<Postgres> for Time {
    fn type_info() -> PgTypeInfo {
        PgTypeInfo::with_oid(Oid(1184))
    }
}

impl PgHasArrayType for Time {
    fn array_type_info() -> PgTypeInfo {
        PgTypeInfo::with_oid(Oid(1185))
    }
}

impl sqlx::Encode<'_, Postgres> for Time {
    fn encode_by_ref(&self, buffer: &mut PgArgumentBuffer) -> Result<IsNull, BoxDynError> {
        let micros = if *self == Self::OPEN { i64::MAX } else { self.0 - UNIX_TO_POSTGRES_EPOCH };
        sqlx::Encode::<Postgres>::encode(micros, buffer)
    }
}

impl sqlx::Decode<'_, Postgres> for Time {
    fn decode(value: PgValueRef<'_>) -> Result<Self, BoxDynError> {
        Ok(Self(<i64 as sqlx::Decode<Postgres>>::decode(value)?.saturating_add(UNIX_TO_POSTGRES_EPOCH)))
    }
}
