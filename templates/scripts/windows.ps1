# Loaded before every step of a Windows Dockerfile. Written for Windows PowerShell 5.1, which Server Core has.
$ErrorActionPreference = 'Stop'
$ProgressPreference = 'SilentlyContinue'
[Net.ServicePointManager]::SecurityProtocol = [Net.ServicePointManager]::SecurityProtocol -bor 'Tls12'

# Run a step's statements in turn, and stop after one whose last program failed, unless the next looks into that.
# PowerShell itself notices only the failure of a step's last command.
function Invoke-Step([scriptblock] $envgenStep) {
    foreach ($envgenStatement in $envgenStep.Ast.EndBlock.Statements | ForEach-Object { $_.Extent.Text }) {
        if ($envgenStatement -notmatch 'LASTEXITCODE') { Assert-Succeeded }
        . ([scriptblock]::Create($envgenStatement))
        if ($envgenStatement -match 'LASTEXITCODE') { $global:LASTEXITCODE = 0 }
    }
    Assert-Succeeded
}

function Assert-Succeeded {
    if ($global:LASTEXITCODE) { throw "a program exited with $global:LASTEXITCODE" }
}

# Run a program, and stop if it fails, wherever in a step that is.
function Invoke-Checked {
    $program, $rest = $args
    & $program @($rest | Where-Object { $null -ne $_ })
    if ($LASTEXITCODE) { throw "$program exited with $LASTEXITCODE" }
}

# Run an installer and wait for it. 3010 means that it succeeded and would like a restart.
function Invoke-Installer([string] $Path, [string] $Arguments) {
    $process = Start-Process -FilePath $Path -ArgumentList $Arguments -Wait -PassThru
    if ($process.ExitCode -notin 0, 3010) { throw "$Path exited with $($process.ExitCode)" }
}

# As many compiler jobs as the cores and the memory allow, unless JOBS is set.
function Get-Jobs {
    if ($env:JOBS) { return [int] $env:JOBS }
    $megabytes = (Get-CimInstance Win32_OperatingSystem).TotalVisibleMemorySize / 1000
    $fit = [int] [Math]::Floor($megabytes / [int] $env:MB_PER_JOB)
    [Math]::Max(1, [Math]::Min([Environment]::ProcessorCount, $fit))
}

# ENV would replace the PATH that Windows keeps in its registry.
function Add-SearchPath([string] $Name, [string[]] $Directories) {
    $all = $Directories + [Environment]::GetEnvironmentVariable($Name, 'Machine') | Where-Object { $_ }
    [Environment]::SetEnvironmentVariable($Name, $all -join ';', 'Machine')
}

# Take a file from the first URL that has it, with the right hash if there is one.
function Get-Download([string] $Path, [string] $Sha256, [string[]] $Urls) {
    $null = [IO.Directory]::CreateDirectory([IO.Path]::GetDirectoryName($Path))
    foreach ($url in $Urls) {
        try {
            # WebClient streams to the disk, and sends no browser's name, to which some sites answer with a page.
            (New-Object Net.WebClient).DownloadFile($url, $Path)
            $found = (Get-FileHash -LiteralPath $Path -Algorithm SHA256).Hash
            if (-not $Sha256 -or $found -eq $Sha256) { return }
            Write-Host "$url has the hash $found, not $Sha256"
            Remove-Item -LiteralPath $Path
        } catch {
            Write-Host "${url}: $($_.Exception.Message)"
        }
    }
    throw "cannot download $Path"
}

# Unpack the one archive in a directory, without its single top directory if it has one.
function Expand-Source([string] $Directory, [string] $Destination) {
    $archive = @(Get-ChildItem -LiteralPath $Directory -File)
    if ($archive.Count -ne 1) { throw "$Directory must hold exactly one archive" }
    $top = [IO.Directory]::CreateDirectory((Join-Path $Directory 'unpacked')).FullName
    if ($archive[0].Extension -eq '.zip') {
        Add-Type -AssemblyName System.IO.Compression.FileSystem
        [IO.Compression.ZipFile]::ExtractToDirectory($archive[0].FullName, $top)
    } else {
        Invoke-Checked tar '-xf' $archive[0].FullName '-C' $top
    }
    $inside = @(Get-ChildItem -LiteralPath $top -Force)
    if ($inside.Count -eq 1 -and $inside[0].PSIsContainer) { $top = $inside[0].FullName }
    $null = [IO.Directory]::CreateDirectory($Destination)
    Get-ChildItem -LiteralPath $top -Force | Move-Item -Destination $Destination
    # The archive may be in an earlier layer, where it cannot be renamed, but it can be deleted.
    Remove-Item -LiteralPath $Directory -Recurse -Force
}

# Check out one revision. An earlier build must have put git on PATH.
function Get-Repository([string] $Directory, [string] $Revision, [string[]] $Urls, [switch] $Submodules) {
    Invoke-Checked git init '--quiet' $Directory
    Invoke-Checked git '-C' $Directory config core.longpaths true
    foreach ($url in $Urls) {
        Invoke-Checked git '-C' $Directory config remote.origin.url $url
        git -C $Directory fetch --quiet --depth 1 origin $Revision
        if ($LASTEXITCODE) { continue }
        Invoke-Checked git '-C' $Directory checkout '--quiet' FETCH_HEAD
        if ($Submodules) { Invoke-Checked git '-C' $Directory submodule update '--init' '--recursive' }
        return
    }
    throw "cannot fetch $Revision"
}

# Gather the wheels that a build made. A pattern that matches nothing is a failure.
function Save-Wheels([string] $Destination, [string[]] $Patterns) {
    $null = [IO.Directory]::CreateDirectory($Destination)
    foreach ($pattern in $Patterns) {
        $wheels = @(Get-Item -Path $pattern -ErrorAction SilentlyContinue)
        if (-not $wheels) { throw "the build made no $pattern" }
        $wheels | Copy-Item -Destination $Destination
    }
}
