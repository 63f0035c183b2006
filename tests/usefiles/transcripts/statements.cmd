!create tall, short : Fern
!new Bed
!bed := new Bed
?Bed.allInstances()
--= -> Set{Bed1,Bed2} : Set(Bed)
!create tall : Fern
--= error: already exists
!new Plant
--= error: abstract class

-- Storing does not convert, and it must fit.
!tall.height := 120
?tall.height
--= -> 120 : Integer
?Sequence{tall.leaves, tall.isTall, short.isTall}
--= -> Sequence{2,true,null} : Sequence(OclAny)
!tall.leaves := 2.5
--= error: must be Integer
!set tall.light := #shade
?tall.light
--= -> Light::shade : Light

-- A line is atomic.
!insert (bed, tall) into Planting
!tall.leaves := 8; insert (bed, tall) into Planting
--= error: already exists
?tall.leaves
--= -> 2 : Integer
!delete (bed, short) from Planting
--= error: does not exist

-- An ordered end keeps the order of insertion.
!insert (bed, short) into Planting
?bed.plants
--= -> OrderedSet{tall,short} : OrderedSet(Fern)
!delete (bed, tall) from Planting
undo
?tall.bed
--= -> Bed2 : Bed
redo
?bed.plants
--= -> OrderedSet{short} : OrderedSet(Fern)

check
--= checking invariant (1) `Fern::distinct': OK.
--= checking invariant (2) `Plant::inv1': FAILED.
--= checking invariant (3) `Plant::someTall': OK.

-- Multiplicities are not enforced, but a to-one end with two links has no value.
!insert (Bed1, short) into Planting
--= Warning: Insert has resulted in two aggregates
?short.bed
--= -> Could not evaluate. ...has 2 objects at the end 'bed'
!short.height := 120.0
check
--= Error: Object `short' is shared by object `Bed2' and object `Bed1'.
--= Multiplicity constraint violation in association `Planting':
--=   Object `short' of class `Fern' is connected to 2 objects of class `Bed'
--=   at association end `bed' but the multiplicity is specified as `0..1'.
--= checking invariant (1) `Fern::distinct': FAILED.
--= checking invariant (2) `Plant::inv1': OK.
--= checking invariant (3) `Plant::someTall': OK.

-- Destroying removes links and not parts. What held the object becomes null, and its number is not reused.
!tall.neighbour := short
!destroy bed
?Sequence{bed, short.bed}
--= -> Sequence{null,Bed1} : Sequence(Bed)
!destroy short
?tall.neighbour
--= -> null : OclVoid
!b := new Bed
?b
--= -> Bed3 : Bed

-- A script's variables need no declaration.
!total := 0; for i in Sequence{1..4} do if i > 1 then total := total + i end end
!while total < 20 do total := total * 2 end
?Sequence{total, i}
--= -> Sequence{36,4} : Sequence(Integer)
!for i in Sequence{1..2} do total := total.toString() end
--= error: uncertain
!none := oclEmpty(Set(Integer))
:none
--= -> Set(Integer)
!tall := 'hidden'
?Sequence{tall, @tall, Fern.byUseId('tall').useToId()}
--= -> Sequence{'hidden',tall,'tall'} : Sequence(OclAny)
!x := Fern.allInstances()->select(height > 0)
--= error: unknown variable 'height'

reset
!new Bed
?Bed.allInstances()
--= -> Set{Bed1} : Set(Bed)
