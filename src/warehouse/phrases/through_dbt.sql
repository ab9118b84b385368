-- For engines of which little is known.

-- without_nan: some read 'NaN' as 0. A NaN equals nothing, or else itself and its negative
(CASE WHEN {0} = {0} AND ({0} <> -{0} OR {0} = 0) THEN {0} END)
