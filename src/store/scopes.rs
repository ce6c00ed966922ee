//! Corrects whether a kind is namespaced. An import without a schema has to guess, and a CRD may return changed.

use super::generation::announce;
use super::pool::Pool;
use crate::catalog::{Catalog, Kind, KubernetesKind, Offer};
use crate::error::Result;

/// The offer with the scope that the catalog is to have. A kind stays namespaced while any source truly has
/// objects of it in namespaces.
pub(super) async fn settle(writes: &Pool, catalog: &Catalog, mut offer: Offer) -> Result<Offer> {
    let known = catalog.named(&offer.resource.name()).ok();
    let Some(known) = known.filter(|known| known.resource.namespaced != offer.resource.namespaced) else {
        return Ok(offer);
    };
    let was_guess = known.body.fields.is_empty() || kubernetes_kind(known).is_some();
    let mut transaction = writes.write().await?;
    let in_use = "
            SELECT EXISTS (
                SELECT FROM live l JOIN source s ON s.name = l.source
                WHERE l.kind = $1 AND l.namespace <> '' AND NOT (s.imported AND $2)
            )";
    let in_use = sqlx::query_scalar::<_, bool>(in_use).bind(known.id).bind(was_guess);
    if known.resource.namespaced && in_use.fetch_one(&mut *transaction).await? {
        offer.resource.namespaced = true;
    } else if was_guess {
        sqlx::query("SELECT FROM source WHERE imported ORDER BY id FOR UPDATE").execute(&mut *transaction).await?;
        if !offer.resource.namespaced {
            sqlx::query(REMOVE_NAMESPACES).bind(known.id).execute(&mut *transaction).await?;
        }
        let correct = "
                UPDATE sync SET served = served || jsonb_build_object('namespaced', $2)
                WHERE resource = $1 AND state = 'IMPORTED'";
        let correct = sqlx::query(correct).bind(known.resource.name()).bind(offer.resource.namespaced);
        correct.execute(&mut *transaction).await?;
        announce(&mut transaction).await?;
    }
    transaction.commit().await?;
    Ok(offer)
}

/// Takes the namespace off a kind's imported objects, but not where that would give two of them one name.
/// A changed document needs a new hash, as replies are cached by it.
const REMOVE_NAMESPACES: &str = "
    WITH moved AS (
        UPDATE revision r SET namespace = '', hash = md5(r.hash::text)::uuid
        FROM source s
        WHERE s.name = r.source AND s.imported AND r.kind = $1 AND r.namespace <> '' AND NOT EXISTS (
            SELECT FROM revision other
            WHERE (other.kind, other.source, other.name) = (r.kind, r.source, r.name) AND other.namespace <> r.namespace
        )
        RETURNING r.id, r.source, r.name
    ), documents AS (
        UPDATE document SET body = body #- '{metadata,namespace}'
        WHERE id IN (SELECT coalesce(d.base, d.id) FROM document d JOIN moved USING (id))
    ), lists AS (
        UPDATE tracked_list SET namespace = '' WHERE kind = $1 AND (source, name) IN (SELECT source, name FROM moved)
    )
    UPDATE live l
    SET namespace = '', fresh = fresh #- '{metadata,namespace}', hash = md5(hash::text)::uuid
    FROM moved WHERE l.id = moved.id";

fn kubernetes_kind(kind: &Kind) -> Option<&'static KubernetesKind> {
    KubernetesKind::find(|own| own.name() == kind.resource.name())
}

/// What is known of those of Kubernetes' own kinds that the catalog has with a wrong scope or no schema.
pub(super) fn corrections(catalog: &Catalog) -> Vec<Offer> {
    let wrong = catalog.kinds().filter_map(|kind| {
        kubernetes_kind(kind)
            .filter(|own| own.resource.namespaced != kind.resource.namespaced || kind.body.fields.is_empty())
    });
    wrong.map(KubernetesKind::offer).collect()
}
