-- How each session of a holdout went. `ended_in_error` is NULL where that was not recorded.
ALTER TABLE units
    ADD ended_in_error boolean,
    ADD was_interrupted boolean NOT NULL DEFAULT false,
    ADD has_committed boolean NOT NULL DEFAULT false,
    ADD last_tests text CHECK (last_tests IN ('passed', 'failed', 'unknown')),
    ADD user_turns bigint NOT NULL DEFAULT 0,
    ADD posted_success boolean;
CREATE INDEX ON units (project_id, started_at) WHERE share_bp > 0;

-- What the calls with no price count at the cautious rate. It is in `cost_squared` and `units.cost`, and not in `cost`.
ALTER TABLE arm_sums ADD assumed float8 NOT NULL DEFAULT 0;
-- Their tokens were not kept, so each counts as an average call.
UPDATE arm_sums SET assumed = greatest(cost / greatest(calls - unpriced_calls, 1), 1) * unpriced_calls
WHERE unpriced_calls > 0;

INSERT INTO jobs (name, schedule) VALUES ('harm', '*/15 * * * *');
