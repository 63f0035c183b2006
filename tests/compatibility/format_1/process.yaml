# The scooter rental of the paper "Towards Data Quality Runtime Verification", with all its rules.
pipeproof: 1
process: rental

object:
  table: rentals
  id: id
  fields:
    id: integer
    deviceCode: string
    status: {type: string, values: [riding, pause, finished]}
    startTime: dateTime
    startLocation: string
    finishTime: dateTime
    finishLocation: string
    pauseMinutes: integer
    totalDistance: double

references:
  devices:
    fields: {code: string}

transitions:
  - name: start
    to: riding
    when: status = 'riding'
    post:
      deviceExists: devices->exists(d | d.code = deviceCode)
      startedInThePast: startTime <> null and startTime < now()
      hasStartLocation: startLocation <> null

  - name: pause
    from: riding
    to: paused
    when: status = 'pause'
    post:
      <<: &unchanged
        sameDevice: deviceCode = deviceCode@pre
        sameStartTime: startTime = startTime@pre
        sameStartLocation: startLocation = startLocation@pre
      samePauseMinutes: pauseMinutes = pauseMinutes@pre

  - name: resume
    from: paused
    to: riding
    when: status = 'riding'
    within: 30m
    post:
      <<: *unchanged
      counted: pauseMinutes > pauseMinutes@pre
      notFinished: finishTime = null and finishLocation = null

  - name: finish
    from: riding
    to: finished
    when: status = 'finished'
    post:
      <<: *unchanged
      samePauseMinutes: pauseMinutes = pauseMinutes@pre
      hasFinish: finishTime <> null and finishLocation <> null
      finishedAfterStart: finishTime > startTime
