!create a, b, c : Station
!create local : Train
!create fast : Express
!create dee : Driver
!create sam : Senior

-- An association class, from a class to itself.
!ab := new Track('ab') between (a, b)
!insert (b, c) into Track
?Sequence{ab.start, ab.goal}
--= -> Sequence{a,b} : Sequence(Station)
?b.track[start]
--= -> Set{Track1} : Set(Track)
?b.track
--= error: ambiguous

-- A derived end, and its opposite.
?a.reachable
--= -> Set{b,c} : Set(Station)
?c.origins
--= -> Set{a,b} : Set(Station)
!destroy b
?Track.allInstances()
--= -> Set{} : Set(OclVoid)

-- A qualifier.
!insert (a{1}, local) into Platform
!insert (a{2}, local) into Platform
?a.waiting
--= -> Bag{local,local} : Bag(Train)
?Sequence{a.waiting[2], a.waiting[3]}
--= -> Sequence{local,null} : Sequence(Train)

-- Redefined ends.
!insert (fast, sam) into Crew
--= error: redefined by `ExpressCrew'
!insert (fast, sam) into ExpressCrew
?fast.crew
--= -> Set{sam} : Set(Senior)
:fast.crew
--= -> Set(Senior)

-- Three ends, and a subset.
!insert (dee, local, a) into Duty
?a.onDuty
--= -> Set{dee} : Set(Driver)
check
!insert (sam, local, a) into Duty
!insert (local, dee) into Lead
check
--= Constraint 'subsets' is violated in association `Lead':
--=   The link (local,dee) is missing in `Crew'.
--= Multiplicity constraint violation in association `Duty':
--=   Objects `local, a' are connected to 2 objects of class `Driver'
--=   at association end `onDuty' but the multiplicity is specified as `0..1'.

-- A data type has values.
!local.departure := Time(30, 9).later()
?local.departure
--= -> Time{hour=10, minute=30} : Time
?local.departure = Time(30, 10)
--= -> true : Boolean
