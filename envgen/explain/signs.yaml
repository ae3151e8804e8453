# Lines that are not errors, but say how to read those around them. Patterns are as in known/.

quoted: # source code or a command that only mentions a message
  - '^(raise|except|assert|echo|printf|RUN|throw) '
  - '^(print|warnings\.warn|(logger|logging|log)\.\w+|message)\('
  - '^\d+ \| '
  - '^\++ (echo|printf|grep) '
  - '^(Step|STEP) \d+(/\d+)? ?:'
  - '\(found suitable '
  - '^File "[^"]*", line \d+'
  - ':\d+(:\d+)?: note: '

warning: # the line is a warning, or a probe that is allowed to fail
  - '(\bwarning|Warning|WARNING|\bWARN|警告)( ?[A-Z]*\d+)? ?[:：\]]'
  - '^(WARNING|WARN|W:|N:|I:|Ign|DEPRECATION:|DEBUG|\[DEBUG\])[ :]'
  - '\b[WI] (tensorflow|external)/'
  - '^[WI]\d\d\d\d '
  - '^(checking|Checking) '
  - '^-- '
  - '^(Run-time dependency|Has header|Program|Library) .*: NO'
  - '\bconftest\.(c|cpp|f)\b|_configtest|/CMakeTmp/|/CMakeScratch/|\bcmTC_'
  - 'Retrying \(Retry\('

fatal: # the line is an error, although it begins like a warning
  - 'configure: error: '
  - '^-- Configuring incomplete'

aside: # opens a warning of several lines
  - 'CMake (Deprecation )?Warning'
  - '^(Ignoring|Skipping|Optional) .*:$'

resume: # closes it
  - '^(-- |CMake Error|g?make|ninja|\[ *\d+(%|/\d+)\] )'
  - '(error|Error|ERROR):'

progress: # fresh work: after a few of these, an error before them was not what stopped the job
  - '^\[ *\d+(%|/\d+)\] '
  - '^(checking|Collecting|Compiling|copying|creating|running|Setting up|Unpacking|Epoch|Testing) '
  - '^-- (Looking|Performing|Found|Detecting|Check)'
  - '^(\S*/)?(gcc|g\+\+|cc|c\+\+|CC|CXX|libtool:) '

success: # a step ended well, so it survived every error so far
  - '^(Step|STEP) \d+(/\d+)? ?:'
  - '^#\d+ DONE '
  - '^Successfully (installed|tagged) '
  - '^-- (Generating done|Build files have been written)'
  - '^config\.status: (creating|executing)'
  - '^configure:\d+: result: '
  - 'Error \d+ \(ignored\)'
  - '^Build succeeded\.'
