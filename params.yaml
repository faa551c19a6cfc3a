# Every setting of this workspace. Addresses and secrets come from the environment instead.

# Where drops arrive, when nights run, and what is kept.
operations:
  # Where the nightly drop arrives: a folder, a zip or an s3:// prefix. `{as_of}` stands for the date.
  # NESYDROP_DROP takes its place when set.
  drop: "data/drop"
  # With moodle, canvas or a folder of SQL files, the ingest DAG first exports the drop from the
  # database at NESYDROP_SOURCE_URL.
  source: null
  # A records system's file of results, which an export puts in place of the gradebook's.
  outcomes: null
  # Decides when a day is complete, as in Europe/London.
  time_zone: "UTC"
  # When the ingest DAG starts waiting for the drop, in cron form.
  schedule: "0 2 * * *"
  # When the monitor DAG runs, in cron form.
  monitor_schedule: "0 8 * * 1"
  # How often the ingest DAG looks for the drop.
  look_seconds: 120
  # How long a drop must stay unchanged before it counts as complete, unless it has a _SUCCESS file.
  settle_seconds: 120
  # How long the ingest DAG waits before it reports a late drop.
  drop_deadline_hours: 4.0
  # How long scoring waits for the night's retraining.
  training_wait_hours: 2.0
  # Airflow stops a training that takes longer.
  training_timeout_hours: 6.0
  # With cuda, training fails if it has no GPU. With auto it uses one if it can, and logs which.
  # NESYDROP_DEVICE takes its place when set, for scoring too.
  training_device: "auto"
  # Airflow stops any other task that takes longer.
  task_timeout_hours: 1.0
  # How often Airflow retries a task after an outage or a crash.
  retries: 3
  # The wait before the first retry. Each later wait is about twice as long.
  retry_seconds: 120
  # Exports, reports and data versions older than this are deleted, sparing what a registered model
  # needs. With null, nothing is deleted.
  keep_days: null

# How a drop is read: the institution's own words, and the limits.
tables:
  # Your words for kinds of resource, as in {"Diskussion": "forumng"}. The usual targets are forumng,
  # oucontent, homepage, subpage, resource, url and quiz. Moodle's and Canvas's words need no entry.
  activity_types: {}
  # Your words for work that a tutor marks (TMA), work that a computer marks (CMA) and exams (Exam).
  assessment_types: {}
  # Your words for Distinction, Pass, Fail and Withdrawn. With null, the result is not known yet.
  outcomes: {}
  # Each grade as a mark out of 100: by default, about the middle of its band in Moodle and Canvas. With
  # null, the work is done and has no mark.
  letter_grades:
    "A+": 99.0
    "A": 96.0
    "A-": 91.0
    "B+": 88.0
    "B": 85.0
    "B-": 81.0
    "C+": 78.0
    "C": 75.0
    "C-": 71.0
    "D+": 68.0
    "D": 65.0
    "D-": 61.0
    "F": 30.0
    "complete": null
    "incomplete": 0.0
  # Encoding of text files, such as cp1252. Unset, they are Unicode (UTF-8 or UTF-16).
  encoding: null
  # Largest drop, as delivered.
  max_gigabytes: 20.0
  # Most that a drop's compressed files may unpack to.
  max_unpacked_gigabytes: 30.0
  # Most rows of studentVle.
  max_click_rows: 400000000
  # Most rows of any other table.
  max_table_rows: 10000000
  # Most rows of courses.
  max_cohorts: 5000
  # Most students in one cohort.
  max_cohort_students: 200000
  # Most resources in one cohort.
  max_cohort_resources: 20000
  # Most rows of studentVle in one cohort.
  max_cohort_click_rows: 50000000
  # Share by which a cohort's past clicks, submissions or students may fall between drops.
  max_history_change: 0.1

# What counts as known, and as missed, on a given day.
cohorts:
  # Days until a tutor's mark is known, where studentAssessment has no date_marked column.
  marking_days: 14
  # Days after a deadline before unsubmitted work counts as missed.
  grace_days: 5

# The model, its rules and its training. Any change here trains a new model.
model:
  # `live` forecasts from any day of a running course; `paper` is the published method.
  preset: "live"
  # Seeds the weights and the order of training.
  seed: 42
  # Most optimiser steps of the `live` preset. Little data takes fewer.
  steps: 1500
  # Share of people, chosen by a hash of their id, whose outcomes only the gate sees.
  holdout_share: 0.1
  # The risk from which a student counts as at risk.
  at_risk: 0.5
  # When each atom of the `live` preset holds.
  thresholds:
    # Holds above this share of weeks without a login.
    vle_drop: 0.3
    # Holds below this share of the work due handed in.
    assessment_gap: 0.6
    # Holds above this many days without a login.
    login_inactive: 30.0
    # Holds above this many days away from the forum.
    forum_silent: 90.0
    # Holds below this change in marks from one assignment to the next.
    score_declining: -3.0
    # Holds below this average mark, out of 100.
    low_scores: 55.0
  # The rules of the `live` preset: a name, and the atoms that must all hold. Training sets the weights.
  rules:
    "gap_and_inactive": ["assessment_gap", "login_inactive"]
    "inactive_and_silent": ["login_inactive", "forum_silent"]
    "gap_and_declining": ["assessment_gap", "score_declining"]
    "drop_and_gap": ["vle_drop", "assessment_gap"]
    "drop_and_declining": ["vle_drop", "score_declining"]
    "silent_and_declining": ["forum_silent", "score_declining"]
    "disengaged": ["vle_drop", "login_inactive", "forum_silent"]
    "collapse": ["vle_drop", "assessment_gap", "login_inactive", "forum_silent"]
    "vle_drop": ["vle_drop"]
    "assessment_gap": ["assessment_gap"]
    "login_inactive": ["login_inactive"]
    "forum_silent": ["forum_silent"]
    "score_declining": ["score_declining"]
    "low_scores": ["low_scores"]

# The gate that a challenger must pass to become champion.
promotion:
  # Days of the course on which models are judged. A course that has none of them is judged halfway.
  days: [14, 28, 56, 84, 112, 168]
  # The fewest cohorts that they are judged on, starting from the most recently finished.
  cohorts: 24
  # Older cohorts are added until this many held-out enrolments are judged.
  people: 1500
  # The floor on the mean AUC over those days, which a first model must clear too.
  min_auc: 0.65
  # The most calibration error allowed, beyond what chance alone gives a sample of that size.
  max_calibration_error: 0.05
  # A challenger is refused if its AUC is confidently further than this below the champion's.
  auc_tolerance: 0.005
  # Of the bootstrap's bounds.
  confidence: 0.95
  # A challenger that passes waits for a person, in Airflow or with `nesydrop promote`.
  needs_approval: false

# How explanations and plans are made.
explain:
  # Days that a plan covers.
  plan_days: 14
  # A plan asks no more days of study than this percentile of past students who recovered did.
  effort_percentile: 75.0
  # Perturbations of each student. More give steadier bars, and take longer.
  lime_samples: 256
  # Students, spread evenly over the cohort's risks, whom SHAP compares with.
  shap_background: 200
  # Seeds LIME's perturbations.
  seed: 0

# How many students staff are asked to contact, and how often.
caseload:
  # The share of each cohort that is raised to tutors in a week, spread over its working days.
  weekly_share: 0.05
  # The days on which staff read a list. Each reads the list as of the day before.
  working_days: ["Mon", "Tue", "Wed", "Thu", "Fri"]
  # In place of `weekly_share`, the students raised in each cohort every night, weekends included.
  capacity: null
  # A `capacity` for some cohorts or modules only, as in {CCC_2014J: 60, GGG: 10}.
  capacities: {}
  # Working days after which an open case is overdue.
  overdue_days: 5
  # Working days after which a tutor's case lapses, if nobody has tried to reach the student.
  lapse_days: 15
  # Days for which a student must stay out of risk before their case ends.
  recovery_days: 7
  # Days for which a contact, referral or dismissal keeps a person from being raised.
  cool_down_days: 14
  # Days for which an ended case is remembered. Someone still at risk after that queues as new.
  memory_days: 56
  # The most students to whom one classmate is suggested as a peer on one night.
  peer_limit: 3
  # Any number switches on the trial, in which a lottery gives out the places nearest the cut-off.
  trial_seed: null
  # The share of a cohort's places, the last to be filled each night, that the lottery gives out.
  trial_share: 0.5

# When drift and lost accuracy raise an alert.
monitor:
  # How many of a module's latest presentations a running cohort is compared with, on the same day.
  past_presentations: 3
  # How many times more, or fewer, clicks on an active day than usual is drift, over the course so far.
  click_factor: 1.35
  # How many times fewer is drift over the last 14 days, which vary more.
  recent_click_factor: 1.55
  # How many times more, or fewer, active days so far than usual is drift.
  active_days_factor: 1.4
  # The change in the share of due work handed in that is drift.
  work_change: 0.15
  # The change in the average mark, out of 100, that is drift.
  mark_change: 10.0
  # The change in the average risk that is drift.
  risk_change: 0.12
  # The median feature's Kolmogorov-Smirnov distance from the nearest past presentation that is drift.
  input_distance: 0.25
  # The same for the risks.
  risk_distance: 0.3
  # Days before drift that has not gone away alerts again. Every report shows it meanwhile.
  remind_days: 28
  # How far the AUC of published scores may fall below the model's on the module's past presentations.
  auc_loss: 0.05
  # The AUC below which published scores alert whatever the past, as for a new module.
  least_auc: 0.6
  # The calibration error of published scores that alerts.
  calibration_error: 0.1

# What `dvc repro` works from.
repro:
  # A local folder or zip.
  drop: "data/drop"
  # Outcomes known by the end of this date are learned from. Keep the quotes: DVC refuses a bare date.
  as_of: "yesterday"
