-- A report's figures for any period, in DuckDB, from one export that reaches at least to the period's end.
-- It works out authors, roles and removals afresh, since a period is read as it stood on its last day.
-- First:
--   CREATE VIEW exported AS FROM 'data/events.parquet';
--   SET VARIABLE first_day = DATE '2024-04-01'; SET VARIABLE last_day = DATE '2024-06-30';

CREATE MACRO in_period(day) AS coalesce(day BETWEEN getvariable('first_day') AND getvariable('last_day'), false);
CREATE MACRO seconds(since, until) AS CASE WHEN since <= until THEN epoch(until) - epoch(since) END;

CREATE TABLE known AS
SELECT repo || '#' || number AS pr, split_part(id, '/', -1) AS token,
    repo, position, kind, actor, is_bot, time, day, life, list, organisation, author_organisation
FROM exported WHERE target = 'pull_request' AND (day IS NULL OR day <= getvariable('last_day'));

CREATE TABLE events AS
WITH latest AS (
    SELECT *,
        kind IN ('comment', 'inline_comment') AS is_comment,
        is_comment AND pr || '/' || token IN (
            SELECT pr || '/' || token FROM known WHERE kind = 'comment_removed'
        ) AS hidden
    FROM known WHERE kind != 'comment_removed' QUALIFY life = max(life) OVER (PARTITION BY pr)
)
SELECT *,
    arg_min(actor, position) FILTER (kind = 'opened') OVER (PARTITION BY pr) AS author,
    NOT is_bot AND actor IS DISTINCT FROM author AS by_another,
    CASE WHEN NOT is_comment OR hidden THEN NULL
         WHEN is_bot THEN 'bot_comment' WHEN by_another THEN 'review_comment' ELSE 'author_reply' END AS role,
    kind IN ('approved', 'changes_requested', 'reviewed') AND by_another AS is_review
FROM latest;

CREATE TABLE reviews AS FROM events WHERE role = 'review_comment';

CREATE TABLE marks AS
SELECT pr, repo, any_value(author) AS author, max(life) > 1 AS number_reused,
    min(position) FILTER (kind = 'opened') AS opening,
    max(position) FILTER (kind IN ('opened', 'reopened')) AS last_opening,
    min(position) FILTER (kind = 'merged') AS merge,
    max(position) FILTER (kind = 'closed') AS last_close,
    arg_max(actor, position) FILTER (kind = 'closed') AS closer,
    min(position) FILTER (role IN ('review_comment', 'author_reply')) AS first_comment,
    min(position) FILTER (role = 'review_comment') AS first_review,
    min(position) FILTER (
        role = 'review_comment' OR is_review OR (kind IN ('merged', 'closed') AND by_another)
    ) AS first_act,
    max(position) FILTER (role = 'review_comment' OR is_review) AS last_answer,
    max(day) AS last_day,
    coalesce(
        max(day) FILTER (NOT is_bot AND NOT hidden AND (kind NOT IN ('approved', 'changes_requested') OR is_review)),
        min(day)
    ) AS quiet_since
FROM events GROUP BY pr, repo;

CREATE TABLE states AS
SELECT *,
    CASE WHEN merge NOT NULL THEN 'merged'
         WHEN last_close > coalesce(last_opening, 0) THEN 'closed'
         WHEN last_opening NOT NULL THEN 'open' END AS state,
    CASE state WHEN 'merged' THEN merge WHEN 'closed' THEN (
        SELECT min(position) FROM events e
        WHERE e.pr = m.pr AND kind = 'closed' AND actor = closer AND position > coalesce(last_opening, 0)
    ) END AS ending
FROM marks m;

CREATE TABLE pull_requests AS
WITH answered AS (
    SELECT *,
        opening < least(first_act, first_comment) AND first_act <= coalesce(ending, first_act) AS has_response,
        CASE WHEN has_response THEN first_act
             WHEN first_review <= coalesce(ending, first_review) THEN first_review END AS answer
    FROM states
)
SELECT s.*, o.day AS opened_on, o.time AS opened_at, e.day AS ended_on, a.day AS answered_on,
    CASE WHEN has_response THEN seconds(o.time, a.time) END AS response,
    CASE WHEN has_response THEN a.kind END AS response_kind,
    NOT o.is_bot AND o.actor != 'ghost' AS by_a_person,
    CASE WHEN state = 'merged' THEN seconds(o.time, e.time) END AS to_merge,
    CASE WHEN state = 'merged' AND NOT e.is_bot THEN e.actor END AS merged_by,
    CASE WHEN e.by_another THEN merged_by END AS merger,
    e.organisation AS merger_organisation
FROM answered s
LEFT JOIN events o ON o.pr = s.pr AND o.position = opening
LEFT JOIN events e ON e.pr = s.pr AND e.position = ending
LEFT JOIN events a ON a.pr = s.pr AND a.position = answer;

CREATE TABLE welcomes AS
WITH opened AS (
    SELECT *, row_number() OVER (
        PARTITION BY repo, author ORDER BY opened_on, opened_at NULLS FIRST, split_part(pr, '#', 2)::INT
    ) = 1 AS is_new
    FROM pull_requests WHERE opened_on NOT NULL
)
SELECT is_new, count(*) AS "Pull requests opened",
    count(*) FILTER (response_kind NOT IN ('merged', 'closed')) AS "First answered by a comment or review",
    count(*) FILTER (response_kind = 'merged') AS "Merged without a word",
    count(*) FILTER (response_kind = 'closed') AS "Closed without a word",
    count(*) FILTER (response_kind IS NULL) AS "No response from anyone else",
    median(response) FILTER (response_kind NOT IN ('merged', 'closed'))
        AS "Median wait, where a comment or review came first"
FROM opened WHERE by_a_person AND in_period(opened_on) GROUP BY is_new;

CREATE TABLE merges AS
SELECT merger AS actor, merger_organisation AS organisation FROM pull_requests
WHERE merger NOT NULL AND in_period(ended_on);

CREATE TABLE people AS
WITH firsts AS (SELECT DISTINCT ON (actor, pr) actor, pr, day, time FROM reviews ORDER BY position)
SELECT actor,
    count(*) AS review_comments,
    review_comments / sum(review_comments) OVER () AS share,
    count(DISTINCT pr) AS pull_requests,
    count(*) FILTER (author IS NULL) AS author_unknown,
    min(day) AS first_review,
    max(day) AS last_review,
    (SELECT count(*) FROM merges m WHERE m.actor = r.actor) AS merges,
    (SELECT count(*) FROM pull_requests p WHERE p.author = r.actor AND in_period(opened_on)) AS opened,
    (
        SELECT count(*) FROM pull_requests p WHERE p.author = r.actor AND state = 'merged' AND in_period(ended_on)
    ) AS merged,
    (SELECT bool_and(in_period(day)) FROM firsts f WHERE f.actor = r.actor) AS is_new,
    (
        SELECT median(seconds(opened_at, time)) FROM firsts f JOIN pull_requests USING (pr)
        WHERE f.actor = r.actor AND in_period(day)
    ) AS median_response
FROM reviews r WHERE in_period(day) GROUP BY actor;

CREATE TABLE careers AS
SELECT actor,
    strftime(min(day), '%Y-%m') AS first_seen,
    count(DISTINCT date_trunc('month', day)) AS months,
    count(*) FILTER (role = 'review_comment') AS review_comments,
    count(DISTINCT pr) FILTER (role = 'review_comment') AS pull_requests,
    (SELECT count(opened_on) FROM pull_requests p WHERE p.author = e.actor) AS opened,
    (SELECT count(ended_on) FROM pull_requests p WHERE p.author = e.actor AND state = 'merged') AS merged,
    count(DISTINCT author) FILTER (role = 'review_comment') AS authors
FROM events e WHERE day NOT NULL AND NOT hidden GROUP BY actor;

CREATE TABLE work AS
SELECT 'review' AS unit, actor, organisation,
    CASE WHEN author IS NULL OR '(unknown)' IN (organisation, author_organisation) THEN 'undecided'
         WHEN organisation = author_organisation AND organisation != '(independent)' THEN 'inside'
         ELSE 'across' END AS direction
FROM reviews WHERE in_period(day)
UNION ALL SELECT 'merge', actor, organisation, NULL FROM merges;

CREATE TABLE organisations AS
SELECT organisation, count(DISTINCT actor) AS people,
    count(*) FILTER (unit = 'review') AS review_comments,
    review_comments / nullif(sum(review_comments) OVER (), 0) AS review_share,
    count(*) FILTER (unit = 'merge') AS merges,
    merges / nullif(sum(merges) OVER (), 0) AS merge_share,
    count(*) FILTER (direction = 'inside') AS inside,
    count(*) FILTER (direction = 'across') AS across,
    count(*) FILTER (direction = 'undecided') AS undecided
FROM (FROM work UNION ALL SELECT NULL, NULL, '(unknown)', NULL) GROUP BY organisation;

CREATE TABLE elephants AS
WITH sizes AS (
    SELECT unit, count(*) AS size FROM work WHERE organisation != '(unknown)'
    GROUP BY unit, organisation, CASE WHEN organisation = '(independent)' THEN actor END
), running AS (
    SELECT unit, count(*) OVER largest AS many, sum(size) OVER largest AS so_far FROM sizes
    WINDOW largest AS (PARTITION BY unit ORDER BY size DESC ROWS UNBOUNDED PRECEDING)
)
SELECT unit, min(many) AS factor FROM running r
WHERE 2 * so_far >= (SELECT count(*) FROM work w WHERE w.unit = r.unit) GROUP BY unit;

CREATE TABLE repositories AS
SELECT repo,
    count(*) FILTER (in_period(opened_on)) AS opened,
    count(*) FILTER (in_period(ended_on)) AS ended,
    count(*) FILTER (in_period(opened_on) AND state = 'open' AND last_answer IS NULL) AS unanswered,
    (SELECT count(*) FROM reviews r WHERE r.repo = p.repo AND in_period(day)) AS review_comments,
    (SELECT count(DISTINCT actor) FROM reviews r WHERE r.repo = p.repo AND in_period(day)) AS reviewers,
    median(response) FILTER (in_period(answered_on)) AS median_response
FROM pull_requests p GROUP BY repo;

CREATE TABLE counts AS
SELECT
    count(*) FILTER (in_period(opened_on)) AS "Pull requests opened",
    count(*) FILTER (in_period(ended_on)) AS "Merged or closed",
    count(*) FILTER (in_period(ended_on) AND state = 'merged') AS "Of these, reported as merged",
    count(*) FILTER (state = 'open') AS "Open at the end",
    count(*) FILTER (in_period(opened_on) AND state = 'open' AND last_answer IS NULL)
        AS "Opened, still without a review",
    (SELECT count(*) FROM reviews WHERE in_period(day)) AS "Review comments",
    (SELECT count(*) FROM events WHERE in_period(day) AND role = 'author_reply') AS "Author replies",
    (SELECT count(*) FROM events WHERE in_period(day) AND role = 'bot_comment') AS "Bot comments",
    (SELECT count(*) FROM events WHERE in_period(day) AND is_review AND kind = 'approved') AS "Approvals",
    (SELECT count(*) FROM events WHERE in_period(day) AND is_review AND kind = 'changes_requested')
        AS "Changes requested",
    (SELECT count(*) FROM people) AS "Reviewers",
    (
        SELECT nullif(count(*) FILTER (2 * (so_far - review_comments) < total), 0) FROM (
            SELECT review_comments, sum(review_comments) OVER () AS total,
                sum(review_comments) OVER (ORDER BY review_comments DESC, actor) AS so_far
            FROM people
        )
    ) AS "Fewest who wrote half the reviews",
    count(response) FILTER (in_period(answered_on)) AS "First responses timed",
    count(*) FILTER (in_period(answered_on) AND response IS NULL) AS "First responses that cannot be timed",
    count(to_merge) FILTER (in_period(ended_on)) AS "Merges timed",
    count(*) FILTER (in_period(last_day)) AS "Pull requests active in the period",
    count(*) FILTER (in_period(last_day) AND opening IS NULL) AS "Of these, without an opening mail",
    (SELECT count(*) FROM known WHERE in_period(day)) AS "Events in the period",
    (SELECT count(*) FROM known WHERE day IS NULL) AS "Events without a date, in no period",
    (SELECT factor FROM elephants WHERE unit = 'review') AS "Fewest organisations that wrote half the reviews",
    (SELECT factor FROM elephants WHERE unit = 'merge') AS "Fewest organisations that made half the merges"
FROM pull_requests;

CREATE TABLE durations AS
SELECT
    median(response) FILTER (in_period(answered_on)) AS "First response, median",
    quantile_disc(response, 0.9) FILTER (in_period(answered_on)) AS "First response, 90th percentile",
    median(to_merge) FILTER (in_period(ended_on)) AS "Time to merge, median",
    quantile_disc(to_merge, 0.9) FILTER (in_period(ended_on)) AS "Time to merge, 90th percentile"
FROM pull_requests;

CREATE TABLE shares AS
SELECT
    max(review_share) FILTER (organisation = '(unknown)') AS "Reviews by people of unknown organisation",
    max(merge_share) FILTER (organisation = '(unknown)') AS "Merges by people of unknown organisation",
    sum(across) / nullif(sum(review_comments), 0) AS "Reviews across organisations",
    sum(inside) / nullif(sum(review_comments), 0) AS "Reviews inside one organisation",
    sum(undecided) / nullif(sum(review_comments), 0) AS "Reviews where either side is unknown"
FROM organisations;
