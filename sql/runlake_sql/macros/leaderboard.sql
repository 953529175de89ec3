-- One row per run and task, best first: its score, which way and how it was picked, and any
-- `problem`. `rank` counts within a task and number of shots. By default the score is the best
-- point of a validation curve, and the last of a test set or benchmark.
create macro leaderboard(
    metric_name, best := null, pick := null, at_step := null, select_by := null, run_names := null
) as table
with checkpoints as (
    select distinct project, run, step, true as is_saved
    from events
    where kind = 'checkpoint'
),

lost_rewards as (
    select project, run, true as is_lost from _lost_rewards
),

no_runs as (
    select null::varchar as project, null::varchar as run, true as is_lost where false
),

-- One bad episode and a collapse have the same summary, so a ranking of rewards reads their points.
collapses as (
    from query_table(if(
        regexp_matches(_spaced(metric_name::varchar), _words('reward')), 'lost_rewards', 'no_runs'
    ))
)

select
    if(cost is null, null, rank() over (partition by measure order by cost nulls last)) as rank,
    project,
    run,
    task,
    value,
    step,
    coalesce(is_saved, false) as has_checkpoint,
    last,
    unit,
    shots,
    metric,
    direction,
    picked,
    if(is_lost and problem is distinct from 'nonfinite', 'collapsed', problem) as problem
from _scores(metric_name, best, pick, at_step, select_by, run_names)
left join checkpoints using (project, run, step)
left join collapses using (project, run)
order by not starts_with(measure, 'validation'), measure, cost nulls last, run, task;
