!create t : Tank
!x := t.fill(3)
?x
--= -> 3 : Integer
?t.fill(1)
--= error: changes the state
!t.isEmpty()
--= error: not a statement

-- A broken contract takes back the whole statement, outer calls included. USE pauses, and `c` resumes it.
!t.fill(0)
--= [Error] 1 precondition in operation call `Tank::fill(self:t, amount:0)' does not hold:
--=   positive: amount > 0
--= error: precondition false
c
!t.fillTwice(4)
--= [Error] 1 postcondition in operation call `Tank::fill(self:t, amount:4)' does not hold:
--=   filled: level = level@pre + amount
--= error: postcondition false
c
?t.level
--= -> 3 : Integer

-- A call goes to the object's own class.
!create b : Barrel
!for each in Sequence{t, b} do x := each.fill(1) end
?x
--= -> -1 : Integer

-- An operation without a body is played by hand.
!create worn, spare : Valve
!insert (b, worn) into Outlet
!openter b replace(spare)
--= precondition `own' is false
--= error: precondition false
!openter b replace(worn)
--= precondition `own' is true
!self.level := 5; delete (self, old) from Outlet; fitted := new Valve; insert (self, fitted) into Outlet
!opexit fitted
--= postcondition `fresh' is true
--= postcondition `swapped' is true
--= postcondition `asMany' is false
--= postcondition `wasEmpty' is true
--= error: postcondition false
!openter b replace(Valve1)
--= precondition `own' is true
!self.level := 6
!opexit spare
--= postcondition `fresh' is false
--= postcondition `swapped' is false
--= postcondition `asMany' is true
--= postcondition `wasEmpty' is false
--= error: postcondition false
?b.level
--= -> 6 : Integer
!opexit
--= error: No current operation

-- A postcondition sees a destroyed argument as null.
!openter b replace(Valve1)
--= precondition `own' is true
!destroy old
!fitted := new Valve; insert (self, fitted) into Outlet
!opexit fitted
--= postcondition `fresh' is true
--= postcondition `swapped' is false
--= postcondition `asMany' is true
--= postcondition `wasEmpty' is false
--= error: postcondition false

-- A protocol allows a call only along a transition.
!Valve2.turnOn()
?Valve2.oclInState(running)
--= -> true : Boolean
!spare.turnOn()
--= error: has no transition
c
?spare.oclInState(shut)
--= -> true : Boolean
