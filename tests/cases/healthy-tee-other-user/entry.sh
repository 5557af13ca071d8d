#!/bin/bash
exec > >(tee job.log)
echo READY
setpriv --reuid 65534 sleep 3600
echo finished
