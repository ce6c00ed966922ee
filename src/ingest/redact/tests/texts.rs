use super::*;

fn check_texts(texts: &[&str]) {
    check(texts.iter().map(|text| json!(text)));
}

#[test]
fn a_secret_after_its_name_goes() {
    check_texts(&[
        "db:\n  password: hunter2 # rotated\n  host: db\n",
        "password: \"hunter2\"\r\ntoken: 'hunter2'\r\n",
        "password: |\n  hunter2\nhost: db\n",
        "passwords:\n- hunter2\n- \"hunter2\"\nhosts:\n- a1\n",
        "password:\n  value: hunter2\n",
        "{user: ops, password: hunter2, tokens: [hunter2, 'hunter2']}",
        "{{ range . }}\n- name: DB_PASSWORD\n  value: hunter2\n- name: TEAM\n  value: a1\n{{ end }}",
        "args:\n- --password\n- hunter2\n- --token=hunter2\n- -v\n",
        "db.user=ops\ndb.password=hunter2\n[s3]\naws_secret_access_key = hunter2\n",
        "export API_TOKEN='hunter2' && PGPASSWORD=hunter2 psql -h db",
        "run --password hunter2 --token=hunter2 -Ddb.password=hunter2 now",
        r#"post '{"password":"hunter2","a":1}' "{\"token\": \"hunter2\"}" ["--password", "hunter2"]"#,
        "Server=db;User Id=ops;Password=hunter2;Encrypt=true",
        "Password=hunter2;User Id=ops",
        "host=db password=hunter2 sslmode=require",
        "AccountName=a;AccountKey=hunter2;EndpointSuffix=core.windows.net",
        "<server><password>hunter2</password><id>a1</id></server>",
        "login failed with password: hunter2 for ops",
        r#"curl -u ops:hunter2 -H "Authorization: Bearer hunter2" -H "X-Auth-Token: hunter2" h"#,
        "mysql -u ops -phunter2 db; oc login -u ops -p hunter2",
        "- value: a1\n  name: TEAM\n- value: hunter2\n  name: DB_PASSWORD\n- value: a1\n- name: TOKEN\n",
        "echo 'root:hunter2' | chpasswd; connect ops:hunter2@db:5432/app",
        "password: hunter2\n  hunter2\nhost: db",
        "machine h login ops password hunter2",
        r#"{"é": "\u00e9",  "password": "hunter2", "n": 1.50}"#,
    ]);
}

#[test]
fn a_secret_with_spaces_or_quotes_goes_whole() {
    for (given, expected) in [
        ("password: correct horse, battery\n", "password: REDACTED\n"),
        ("--password=correct horse", "--password=REDACTED"),
        (r#"password = "a\"b c" # d"#, r#"password = "REDACTED" # d"#),
        ("password=a\\\n  b\nc=d", "password=REDACTED\nc=d"),
        ("password = \"\"\"\na\n\"\"\"", "password = \"\"\"REDACTED\"\"\""),
        ("a=b;Pwd={c;d};e=f", "a=b;Pwd=REDACTED;e=f"),
        ("a=b;Pwd=c d;e=f", "a=b;Pwd=REDACTED;e=f"),
        (r#"{"password": "a", "password": ""}"#, r#"{"password":""}"#),
    ] {
        assert_eq!(redacted(json!(given)), expected);
    }
}

#[test]
fn the_rest_of_a_url_stays() {
    check_texts(&[
        "https://h/e?api_key=hunter2&host_id=7",
        "https://h/byapikey/hunter2/4.19/full.iso",
        r"https://h/i?arch=x\u0026api_key=hunter2\u0026a=b",
        "redis://:hunter2@a:6379,redis://:hunter2@b:6379",
        "https://x-access-token:hunter2@h/repo",
        "jdbc:sqlserver://h;user=ops;password=hunter2;encrypt=true",
        "ops:hunter2@tcp(db:3306)/app",
        "https://hooks.slack.com/services/hunter2",
    ]);
    assert_eq!(redacted(json!("see http://me:p@ss@h:3128/a@b now")), "see http://me:REDACTED@h:3128/a@b now");
    assert_eq!(redacted(json!("postgres://me:a/b@h/db")), "postgres://me:REDACTED@h/db");
}

#[test]
fn text_without_a_secret_stays() {
    check_texts(&[
        "ssh://git@h/repo?ref=main https://token:8443/a@b postgres://ops:$(PASSWORD)@db",
        "quay.io/external-secrets:v0.9.1 docker://quay.io/a:v1@sha256:9f86d081884c7d659a2feaa0c55ad015",
        "arn:aws:secretsmanager:us-east-1:123456789012:secret:db-a1B2c3",
        "cannot get token: connection refused; secret \"db1\" not found; invalid password: too short",
        "--authorization-mode=Node,RBAC --token-auth-file=/etc/t.csv --tls-private-key-file /etc/tls.key --anonymous-auth=false",
        "TOKEN=$(cat /var/run/token)\ncurl -H \"Authorization: Bearer ${TOKEN}\" h\necho \"Password: \" && echo \"a\"",
        "secret:\n  secretName: tls\n  defaultMode: 420\nautomountServiceAccountToken: false\nsecret-store: vault\n",
        "password: '{{ fromSecret \"a\" \"b\" \"c\" }}'\ntoken: {{ .Values.token }}\n",
        &pem("CERTIFICATE"),
        &pem("PUBLIC KEY"),
        &base64(pem("CERTIFICATE")),
        "data:,no%20secret%3A%20here",
    ]);
}

#[test]
fn a_private_key_goes_in_any_encoding() {
    for label in
        ["PRIVATE KEY", "RSA PRIVATE KEY", "ENCRYPTED PRIVATE KEY", "OPENSSH PRIVATE KEY", "PGP PRIVATE KEY BLOCK"]
    {
        let (key, certificate) = (pem(label), pem("CERTIFICATE"));
        let long = base64(format!("{certificate}\n{key}"));
        for (given, expected) in [
            (format!("{certificate}\n{key}\n"), format!("{certificate}\nREDACTED\n")),
            (format!("a {}", json!({"a": key})), r#"a {"a":"REDACTED"}"#.into()),
            (key[..50].into(), REDACTED.into()),
            (base64(base64(&key)), REDACTED.into()),
            (format!("a: |\n  {}\n  {}\nb: c", &long[..64], &long[64..]), "a: |\n  REDACTED\nb: c".into()),
            (format!("data:;base64,{}", base64(gzip(&key))), "data:;base64,REDACTED".into()),
            (format!("data:,{}%0A", key.replace(' ', "%20").replace('\n', "%0A")), "data:,REDACTED%0A".into()),
        ] {
            assert_eq!(redacted(json!(given)), expected);
        }
    }
    assert_eq!(redacted(json!(base64(rcgen::KeyPair::generate().unwrap().serialize_der()))), REDACTED);
}

#[test]
fn a_pull_secret_in_a_data_url_goes() {
    check_texts(&["data:,%7B%22auths%22%3A%7B%22quay.io%22%3A%7B%22auth%22%3A%22hunter2%22%7D%7D%7D"]);
    let encoded = base64(r#"{"auths": {"quay.io": {"auth": "b3BzOnB3"}}}"#);
    assert_eq!(redacted(json!(format!("data:text/plain;base64,{encoded}"))), "data:text/plain;base64,REDACTED");
}

#[test]
fn a_known_format_goes_under_any_name() {
    let random = "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8";
    let prefixes = ["ghp_", "glpat-", "xoxb-1", "hvs.", "sk_live_", "npm_", "$6$salt$", "$2y$10$", "eyJhbGci.e30."];
    for token in
        prefixes.map(|prefix| format!("{prefix}{random}")).into_iter().chain([format!("AKIA{}", "A".repeat(16))])
    {
        assert_eq!(redacted(json!(format!("see {token} now"))), "see REDACTED now", "{token}");
    }
}

#[test]
fn a_secret_inside_a_template_goes() {
    let template = "{{ range . }}\n- objectDefinition:\n    data:\n      a: x\n      b: |\n        x: x\n        # x\n    kind: Secret\n    type: Opaque\n\
                    - objectDefinition:\n    kind: ConfigMap\n    data:\n      a: stays\n{{ end }}\n";
    let expected = template.replace("a: x", "a: REDACTED").replace("|\n        x: x\n        # x", REDACTED);
    assert_eq!(redacted(json!(template)), expected);
}

#[test]
fn what_is_encoded_too_deeply_to_look_at_goes() {
    let nested = (0..10).fold("nothing to hide".to_owned(), |text, _| base64(text));
    assert_eq!(redacted(json!([nested, base64(gzip(&" ".repeat(1 << 20)))])), json!([REDACTED, REDACTED]));
}
