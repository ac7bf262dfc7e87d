CREATE TABLE accounts (
    guid    uuid PRIMARY KEY,
    dn      text NOT NULL,
    login   text NOT NULL,
    name    text,
    mail    text,
    enabled boolean NOT NULL,
    expires timestamptz
);
