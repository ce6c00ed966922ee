SET LOCAL search_path = fleetgraph;

-- A number, or the amount of a Kubernetes quantity such as "500m" or "2Gi". Null for any other value.
CREATE FUNCTION as_amount(value jsonb) RETURNS numeric LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
DECLARE
    written text COLLATE "C" := value #>> '{}';
    digits  text;
    suffix  text;
BEGIN
    IF jsonb_typeof(value) = 'number' THEN
        RETURN value::numeric;
    ELSIF jsonb_typeof(value) <> 'string'
        OR written !~ '^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]{1,2}|[numkMGTPE]|[KMGTPE]i)?$' THEN
        RETURN NULL;
    END IF;
    suffix := ltrim(written, '+-.0123456789');
    digits := left(written, length(written) - length(suffix));
    IF length(digits) > 40 THEN
        RETURN NULL;
    END IF;
    RETURN trim_scale(digits::numeric * CASE suffix
        WHEN '' THEN 1
        WHEN 'Ki' THEN 1024 WHEN 'Mi' THEN 1048576 WHEN 'Gi' THEN 1073741824 WHEN 'Ti' THEN 1099511627776
        WHEN 'Pi' THEN 1125899906842624 WHEN 'Ei' THEN 1152921504606846976
        WHEN 'n' THEN 1e-9 WHEN 'u' THEN 1e-6 WHEN 'm' THEN 1e-3
        WHEN 'k' THEN 1e3 WHEN 'M' THEN 1e6 WHEN 'G' THEN 1e9 WHEN 'T' THEN 1e12 WHEN 'P' THEN 1e15 WHEN 'E' THEN 1e18
        ELSE ('1' || suffix)::numeric
    END);
END $$;
