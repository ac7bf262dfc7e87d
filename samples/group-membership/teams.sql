CREATE TABLE teams (
    name    text PRIMARY KEY,
    purpose text
);

CREATE TABLE team_members (
    team        text REFERENCES teams ON DELETE CASCADE,
    employee_no text,
    PRIMARY KEY (team, employee_no)
);

INSERT INTO teams VALUES
    ('first-aid', 'Trained first aiders'),
    ('payroll', 'May see salaries'),
    ('auditors', 'Filled only during an audit');

INSERT INTO team_members VALUES
    ('first-aid', '00101'), ('first-aid', '00102'), ('first-aid', '00104'),
    ('payroll', '00105'), ('payroll', '00107');
